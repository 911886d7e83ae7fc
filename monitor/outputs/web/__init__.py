"""The operator's page."""

from monitor.outputs.web.app import create_app

__all__ = ["create_app"]
