"""The figures of Table 2 in Hallé-Hannan, Audet, Diouane, Le Digabel and Saves (2024)."""

MODELS = ("IDW", "KNN")
APPROACHES = ("Sub", "Graph")

BUDGETS = {1: 1500, 2: 2000, 3: 2500, 4: 3000, 5: 3500}

# Validation RMSE of Sub and Graph, then test RMSE of Sub and Graph.
_RMSE = {
    (1, "IDW"): (11.49, 11.49, 13.12, 13.12),
    (1, "KNN"): (6.59, 6.97, 10.90, 9.70),
    (2, "IDW"): (16.24, 16.40, 21.87, 21.31),
    (2, "KNN"): (12.52, 8.48, 21.40, 15.00),
    (3, "IDW"): (12.59, 13.36, 19.58, 19.13),
    (3, "KNN"): (9.31, 8.56, 18.83, 15.15),
    (4, "IDW"): (12.14, 12.69, 18.58, 18.39),
    (4, "KNN"): (9.64, 8.24, 15.71, 14.93),
    (5, "IDW"): (13.19, 14.42, 16.50, 16.94),
    (5, "KNN"): (10.12, 11.28, 17.55, 14.29),
}


def printed_rmse(number: int, model: str, approach: str, split: str) -> float:
    """Return the RMSE that the paper prints for the "validation" or the "test" rows."""
    printed = _RMSE[number, model]
    by_approach = printed[2:] if split == "test" else printed[:2]
    return by_approach[APPROACHES.index(approach)]
