from jobs.actions.base import ActionFailed
from jobs.databases.action import connection_meant
from jobs.loads.queries import single_query
from jobs.loads.specs import DataLoadSpec, FillingSpec, RecipeSpec
from schedulerweb.core.definitions.catalog import Catalog
from schedulerweb.core.definitions.kinds import Kind, Section
from schedulerweb.core.errors import Invalid
from schedulerweb.core.models import Definition

_NAMING = ("name", "namespace", "comments")
_TABLE = Section("Table", ("connection", "table", "mode", "key"))


class FillingKind[F: FillingSpec](Kind[F]):
    pages = "jobs.loads.pages"

    def check(self, spec: F, current: Definition | None, catalog: Catalog) -> None:
        dialect = connection_meant(catalog, spec.namespace, spec.connection).dialect
        if isinstance(spec, RecipeSpec):
            try:
                single_query(spec.query, dialect)
            except ActionFailed as error:
                raise Invalid.at("query", str(error)) from error


class DataLoadKind(FillingKind[DataLoadSpec]):
    key = "data_load"
    spec = DataLoadSpec
    icon = "file-input"
    group = "Data and logins"
    api = "jobs.loads.api"
    about = "A data load reads CSV, Excel or JSON Lines into a table. A job of the type Data load runs it."
    columns = ("source", "table", "mode", "comments")
    sections = (
        Section("Data load", _NAMING),
        Section("Source", ("source", "credential", "arrived_file")),
        _TABLE,
        Section("Layout of the file", ("format", "encoding", "delimiter", "sheet", "header_row", "footer_rows"), True),
        Section(
            "Values", ("decimal_mark", "date_order", "time_zone", "null_values", "trim_spaces", "round_numbers"), True
        ),
        Section("Columns and empty files", ("columns", "skip_other_columns", "allow_empty"), True),
    )


class RecipeKind(FillingKind[RecipeSpec]):
    key = "recipe"
    spec = RecipeSpec
    icon = "table-properties"
    group = "Data and logins"
    about = "A recipe is a saved query that rebuilds a table or merges into it. A job of the type Recipe runs it."
    columns = ("table", "mode", "comments")
    sections = (Section("Recipe", _NAMING), Section("Query", ("query",)), _TABLE)


DATA_LOAD, RECIPE = DataLoadKind(), RecipeKind()
