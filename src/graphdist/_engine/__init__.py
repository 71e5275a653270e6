"""From a domain and its weights to compiled loops: axes, terms, the plan and the search tree."""
