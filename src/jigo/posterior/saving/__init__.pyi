from .contents import load as load, save as save
