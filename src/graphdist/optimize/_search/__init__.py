"""Choose the next points: models of the outputs, what a point promises, and the hunt for it.

After a few spread-out starts, each point maximises the expected improvement under a Gaussian
process, times the chances that it succeeds and keeps to the limits. Left at that, a search polishes
the first good region that it finds. Three things keep it looking:

- Objectives are compared on a scale that is straight near the best value, so that polishing shows
  as the small gain that it is (`scales`).
- Most steps are bold: they count only a large improvement (`hunting`).
- As the best branch stops improving, more steps go to its rivals, each of which is searched as if
  it were the whole space (`branches`).

Where the objective proves noisy, fewer steps are spent in these two ways. Failures are heeded only
as far as they show a pattern (`failures`).

The constants were chosen by factorial experiments on other problems than those in the manual.
"""
