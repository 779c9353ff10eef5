from backend_helpers import backend

__all__ = ["backend"]
