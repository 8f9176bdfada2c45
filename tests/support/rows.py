from django.db.models import Model


def in_full(row, seen=()):
    """A model's loaded fields, with those of the models that were fetched with it."""
    if not isinstance(row, Model) or any(row is each for each in seen):
        return row

    related = {name: in_full(each, (*seen, row)) for name, each in row._state.fields_cache.items()}
    return {name: value for name, value in vars(row).items() if name != "_state"} | related
