"""The pages of the Workflow dock, one module each."""
