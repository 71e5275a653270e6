"""The parts of `OptunaSampler`.

An Optuna objective is code, which asks for one value after another. `history` reads trials as
`Run`s. `space` guesses the simplest domain that agrees with all of them, and guesses again when a
run contradicts it. `planning` has the search propose a whole point of that domain, and hands out
its values as they are asked for. The guess may be wrong, so nothing that is promised rests on it:
`repeats` keeps trials apart by what they were really asked.
"""
