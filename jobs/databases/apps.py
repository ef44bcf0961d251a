from django.apps import AppConfig


class DatabasesConfig(AppConfig):
    name = "jobs.databases"

    def ready(self) -> None:
        from jobs.actions.base import ACTIONS
        from jobs.credentials.login import PASSWORD_TESTS
        from jobs.databases.kind import CONNECTION
        from jobs.databases.leftovers import LOOK_SECONDS, watch_left_over_sessions
        from jobs.databases.sql_actions import BlockAction, ProcedureAction, SqlScriptAction
        from jobs.databases.trial import try_password
        from jobs.engine.duties import DUTIES, Duty
        from schedulerweb.core.definitions.kinds import register_kind

        register_kind(CONNECTION)
        for action in (ProcedureAction, BlockAction, SqlScriptAction):
            ACTIONS.register(action)
        PASSWORD_TESTS[CONNECTION.key] = try_password
        DUTIES.append(
            Duty(watch_left_over_sessions, seconds=LOOK_SECONDS, when="SELECT 1 FROM databases_serversession")
        )
