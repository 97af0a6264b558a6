"""Questions about maps between spaces, such as balls, spheres and SO(3). docs/spaces.md says what can be decided."""
