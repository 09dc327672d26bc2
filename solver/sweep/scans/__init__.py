"""A sweep as the search needs it: levelled, thinned, with the sensor's height."""
