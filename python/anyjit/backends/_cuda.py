"""NVIDIA's GPUs, through its driver alone."""

from anyjit import overlays
from anyjit.backends import Backend, Target, cuda_drivers

backend = Backend(
    interface=1,
    name="cuda",
    table=overlays.cuda,
    targets=[Target("cuda", "ptx", is_gpu=True)],
    find_drivers=cuda_drivers,
    advice="For an NVIDIA GPU, install its driver.",
)
