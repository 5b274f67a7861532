"""The parts of race.py: who runs, on which texts, and how one measurement is made."""
