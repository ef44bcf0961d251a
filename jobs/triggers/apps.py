from django.apps import AppConfig


class TriggersConfig(AppConfig):
    name = "jobs.triggers"

    def ready(self) -> None:
        from jobs.engine.duties import DUTIES, Duty
        from jobs.kind import JOB, checking_job, jobs_saved
        from jobs.triggers import delivery, job_listener, purge, watching
        from jobs.triggers.kind import FILE_WATCHER
        from schedulerweb.core.definitions.kinds import register_kind
        from schedulerweb.core.pages.shell import LINKS, PANELS, Link

        register_kind(FILE_WATCHER)
        delivery.LISTENERS[JOB.key] = job_listener.JobListener()
        checking_job.connect(job_listener.check_trigger)
        jobs_saved.connect(job_listener.subscribe_saved_jobs)
        DUTIES.append(Duty(delivery.deliver_events, seconds=2, on_wake=True))
        DUTIES.append(Duty(watching.Lookout().watch_folders, seconds=watching.IDLE_SECONDS))
        DUTIES.append(Duty(job_listener.complete_ended_jobs, seconds=30, when="SELECT 1 FROM triggers_subscription"))
        DUTIES.append(Duty(purge.purge_events, seconds=3600))
        LINKS.append(Link("Events", "zap", "event:list", "Operate"))
        PANELS["job_main"].append("event/job_panel.html")
        PANELS["run"].append("event/run_panel.html")
