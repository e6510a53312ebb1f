"""Choosing: among actions, among labels, and the single most probable point."""
