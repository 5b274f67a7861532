"""One module a family: how its files and options become a recipe. `loading` picks the family."""
