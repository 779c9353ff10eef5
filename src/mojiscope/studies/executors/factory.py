"""Selection of the executor, and allocation of cores to its workers."""

lazy import torch

from mojiscope.inference.device import MAX_USEFUL_THREADS, DeviceConfig, count_usable_cores
from mojiscope.studies.directory import StudyDirectory
from mojiscope.studies.executors.config import ExecutorConfig
from mojiscope.studies.executors.interface import JobExecutor
lazy from mojiscope.studies.executors.cuda import CUDAExecutor
lazy from mojiscope.studies.executors.dask import DaskExecutor
lazy from mojiscope.studies.executors.process import ProcessExecutor

_MAX_PROCESSES_PER_GPU = 8
_RUNS_PER_PROCESS = 8
_GPU_BYTES_PER_PROCESS = 3 * 2**30


def create_executor(
    config: ExecutorConfig, study_directory: StudyDirectory, job_count: int
) -> JobExecutor:
    """Return the executor that `config` selects, sized for `job_count` jobs."""
    device = config.device_config.device
    thread_count = config.device_config.threads
    if config.cluster_address:
        device_config = DeviceConfig(device, thread_count or 1)
        return DaskExecutor(study_directory, device_config, config.cluster_address)
    if device != "cpu":
        return _create_cuda_executor(config, study_directory, job_count)
    default_worker_count = max(1, count_usable_cores() // (thread_count or 1))
    worker_count = min(config.worker_count or default_worker_count, job_count)
    thread_count = thread_count or _get_default_thread_count(config, worker_count)
    return ProcessExecutor(study_directory, DeviceConfig(device, thread_count), worker_count)


def _create_cuda_executor(
    config: ExecutorConfig, study_directory: StudyDirectory, job_count: int
) -> JobExecutor:
    gpu = torch.cuda.get_device_properties(config.device_config.resolve_device())
    memory_limit = max(1, gpu.total_memory // _GPU_BYTES_PER_PROCESS)
    process_count = min(count_usable_cores(), memory_limit, _MAX_PROCESSES_PER_GPU)
    capacity = min(config.worker_count or process_count * _RUNS_PER_PROCESS, job_count)
    return CUDAExecutor(
        study_directory,
        config.device_config,
        capacity=capacity,
        process_count=min(process_count, capacity),
    )


def _get_default_thread_count(config: ExecutorConfig, worker_count: int) -> int:
    """Divide the cores among `worker_count` workers, unless `config` sets the worker count."""
    if config.worker_count:
        return 1
    cores_per_worker = max(1, count_usable_cores() // worker_count)
    return min(cores_per_worker, MAX_USEFUL_THREADS)
