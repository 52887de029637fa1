"""The screens behind `watch`, `view` and `edit`, and animations of a level being built."""
