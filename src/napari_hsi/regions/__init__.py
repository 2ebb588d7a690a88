"""Where in a scene to look: masks, objects, tiles and spatial context."""
