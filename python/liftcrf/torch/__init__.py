"""liftcrf in PyTorch: a CRF as a layer, losses that follow a lift schedule, and the cascade as a module."""

from ._cascade import Cascade, Crops, load, save
from ._hinge import StructuredHinge
from ._marginals import MarginalHinge, sweep
from ._schedule import Margin, Step

__all__ = ["Cascade", "Crops", "Margin", "MarginalHinge", "Step", "StructuredHinge", "load", "save", "sweep"]
