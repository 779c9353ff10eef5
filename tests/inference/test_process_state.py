"""Inference leaves the settings of the calling process unchanged."""

import ctypes

import torch

import mojiscope
from mojiscope.inference.device import DeviceConfig
from mojiscope.ops import memory


def test_load_and_predict_keep_process_settings(get_model_directory, monkeypatch):
    model_directory = get_model_directory("tagger")
    loaded_libraries = []
    monkeypatch.setattr(ctypes, "CDLL", loaded_libraries.append)  # mallopt is called through ctypes
    memory.reuse_freed_memory.cache_clear()
    thread_count = torch.get_num_threads()
    mojiscope.load(model_directory, threads=thread_count + 1).predict([["a"]])
    assert loaded_libraries == []
    assert torch.get_num_threads() == thread_count


def test_resolve_device_keeps_cudnn_precision(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.backends.cudnn.rnn, "fp32_precision", "tf32")
    DeviceConfig("cuda").resolve_device()
    assert torch.backends.cudnn.rnn.fp32_precision == "tf32"
