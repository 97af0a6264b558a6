"""Rules about maps between spaces. docs/rules/spaces.md has their mathematics."""
