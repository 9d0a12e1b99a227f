"""Plants, approximators, update laws, controllers, critics and tuners."""

__all__: list[str] = []
