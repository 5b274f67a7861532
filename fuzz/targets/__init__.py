"""One module a target. An input is a few byte strings, its parts.

`seeds()` yields sound inputs. `run(folder, *parts)` tries one, and may use the empty `folder`. It returns, or
refuses the input with a `PieceworkError`. Any other exception is a finding, as is a crash or a hang.
"""
