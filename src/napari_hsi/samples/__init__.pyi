from .kernel_trays import simulate_kernels as simulate_kernels
from .kernels import kernel_table as kernel_table
from .public import indian_pines as indian_pines
from .simulate import simulate_seedlings as simulate_seedlings
from .simulate import simulate_spears as simulate_spears
from .simulate import simulate_tray as simulate_tray
from .simulate import simulate_trays as simulate_trays
