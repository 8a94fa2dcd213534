"""Compiling, on any machine, the chunk programs that a large job would run on an H100."""

import os
from pathlib import Path
from typing import Any
from unittest import mock

import jax
from jax.experimental import topologies

from bandits_jax.benchmark.timing import SHAPES, plan_for_many
from bandits_jax.catalog import PAPER_LEARNERS
from bandits_jax.experiments import make_job
from bandits_jax.sweeps.chunks import lower_chunk
from bandits_jax.sweeps.machine import Machine
from bandits_jax.sweeps.tuning import USUAL_GPU_SHARE

MEMORY = 84_929_347_584
# The card's data, as XLA's text protobuf.
CARD = {
    "threads_per_block_limit": 1024,
    "threads_per_warp": 32,
    "threads_per_core_limit": 2048,
    "shared_memory_per_block": 49_152,
    "shared_memory_per_block_optin": 232_448,
    "shared_memory_per_core": 233_472,
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 65_535,
    "block_dim_limit_z": 65_535,
    "memory_bandwidth": 3_352_320_000_000,
    "l2_cache_size": 52_428_800,
    "device_memory_size": MEMORY,
    "registers_per_core_limit": 65_536,
    "registers_per_block_limit": 65_536,
    "cuda_compute_capability": "{ major: 9 }",
}
TARGET = f"""
gpu_device_info {{ {" ".join(f"{key}: {value}" for key, value in CARD.items())} }}
platform_name: "CUDA"
dnn_version_info {{ major: 9 minor: 7 }}
runtime_version {{ major: 13 }}
device_description_str: "NVIDIA H100 80GB HBM3"
"""


def compile_for_h100(
    experiment: str, learners: Any, cards: int = 1, **keys: Any
) -> tuple[str, int]:
    """The optimised program of one chunk, and the runs that one card takes in a call."""
    jax.config.update("jax_platforms", os.getenv("JAX_PLATFORMS", "cpu"))
    topology = topologies.get_topology_desc(
        platform="cuda", topology=f"1x1x{cards}", target_config=TARGET
    )
    machine = Machine(tuple(topology.devices), 128e9, USUAL_GPU_SHARE * MEMORY)
    with mock.patch.object(Machine, "find", return_value=machine):
        job, plan = make_job(experiment, keys, learners), plan_for_many(experiment, learners, keys)
    return lower_chunk(job, plan).compile().as_text(), plan.chunk_seeds * job.runs


def h100(folder: Path, backend: str = "auto") -> None:
    cases = [(f"cdm_{k}_{n}", "cdm", PAPER_LEARNERS, {"arms": k, "experts": n}) for k, n in SHAPES]
    folder.mkdir(parents=True, exist_ok=True)
    for name, experiment, learners, keys in [
        *cases,
        ("tradeoff", "tradeoff", "forcing_balance", {}),
    ]:
        text, runs = compile_for_h100(experiment, learners, backend=backend, **keys)
        (path := folder / f"{name}_{runs}.hlo").write_text(text, "utf-8")
        print(path, flush=True)
