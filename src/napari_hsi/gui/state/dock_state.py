"""All the state of one viewer. A page gets this and nothing else."""

from napari_hsi.gui.state.banding import Banding
from napari_hsi.gui.state.checking import Checking
from napari_hsi.gui.state.curves import Curves
from napari_hsi.gui.state.exploring import Exploring
from napari_hsi.gui.state.history import ModelHistory
from napari_hsi.gui.state.inspecting import Inspecting
from napari_hsi.gui.state.learning import Learning
from napari_hsi.gui.state.masking import Masking
from napari_hsi.gui.state.pairing import Pairing
from napari_hsi.gui.state.picture import CubePicture
from napari_hsi.gui.state.project_state import ProjectState
from napari_hsi.gui.state.running import Running
from napari_hsi.gui.state.selecting import Selecting
from napari_hsi.gui.state.sources import Sources
from napari_hsi.gui.state.study import Study
from napari_hsi.gui.state.traits import Measuring
from napari_hsi.gui.state.updating import Updating
from napari_hsi.project.studies import Outcome


class DockState(ProjectState):
    """The project's state, with a part for each job."""

    def __init__(self) -> None:
        super().__init__()
        self.sources = Sources(self)
        self.masking = Masking(self)
        self.measuring = Measuring(self, self.masking)
        self.picture = CubePicture(self, self.masking)
        self.pairing = Pairing(self, self.picture)
        self.learning = Learning(self, self.masking)
        self.curves = Curves(self, self.masking)
        self.exploring = Exploring(self)
        self.selecting = Selecting(self, self.exploring, self.masking, self.curves)
        self.checking = Checking(self, self.learning, self.curves)
        self.history = ModelHistory(self, self.learning, self.checking)
        self.inspecting = Inspecting(self, self.learning, self.checking, self.curves)
        self.updating = Updating(self, self.learning)
        self.design = Study[Outcome](self, "design", "Comparing")
        self.banding = Banding(self, self.learning)
        self.running = Running(self, self.learning, self.sources, self.measuring, self.checking)
