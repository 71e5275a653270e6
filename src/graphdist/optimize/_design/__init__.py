"""The inside of `design`: share the points out first, and then spread them.

`factors` says which variables make an architecture, and `space` holds them with the rules.
`sharing` gives each new point its architecture, as a *skeleton*: values that follow every rule, in
which the variables that nothing reads are mere placeholders. `placing` then gives the numbers their
places, as a Latin hypercube whose closest points are pulled apart. `walking` lists what chance
would miss: rare architectures, and the last points of a finite space.

Values have a row per variable, as in `graphdist.domain`.
"""
