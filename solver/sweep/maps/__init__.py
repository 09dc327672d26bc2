"""The map as the search needs it: voxel index, surface patches and measured constants."""
