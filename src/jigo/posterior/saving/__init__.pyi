from .old import load as load, save as save
