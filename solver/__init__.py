"""LiDAR global localization: one sweep, any map, no starting guess."""
