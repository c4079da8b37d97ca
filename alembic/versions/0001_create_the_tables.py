"""Create the tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "projects",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("scheme", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("options", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("encoding", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_projects"),
        sa.UniqueConstraint("name", name="uq_projects_name"),
    )
    op.create_table(
        "users",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("password_hash", sa.String(), nullable=True),
        sa.Column("oidc_subject", sa.String(), nullable=True),
        sa.Column("is_admin", sa.Boolean(), nullable=False),
        sa.Column("active", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_users"),
        sa.UniqueConstraint("name", name="uq_users_name"),
        sa.UniqueConstraint("oidc_subject", name="uq_users_oidc_subject"),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_workers"),
    )
    op.create_table(
        "audit_events",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("project_id", sa.Integer(), nullable=True),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=True),
        sa.Column("detail", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_audit_events_project_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_audit_events_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_audit_events"),
    )
    op.create_index("ix_audit_events_project_id_id", "audit_events", ["project_id", "id"])
    op.create_index("ix_audit_events_subject_action", "audit_events", ["subject", "action"])

    op.create_table(
        "credentials",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_credentials_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_credentials"),
        sa.UniqueConstraint("digest", name="uq_credentials_digest"),
    )
    op.create_index("ix_credentials_user_id", "credentials", ["user_id"])

    op.create_table(
        "erased",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_erased_project_id"),
        sa.PrimaryKeyConstraint("project_id", "digest", name="pk_erased"),
    )
    op.create_table(
        "jobs",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("payload", sa.JSON(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("claim", sa.Uuid(), nullable=True),
        sa.Column("worker", sa.String(), nullable=True),
        sa.Column("stage", sa.String(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("error", sa.String(), nullable=True),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("sent_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("heartbeat_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_jobs_project_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_jobs_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_jobs"),
    )
    op.create_index("ix_jobs_project_id_kind", "jobs", ["project_id", "kind"])
    op.create_index("ix_jobs_state_priority_id", "jobs", ["state", "priority", "id"])

    op.create_table(
        "memberships",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("role", sa.String(32), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_memberships_project_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_memberships_user_id"),
        sa.PrimaryKeyConstraint("project_id", "user_id", name="pk_memberships"),
    )
    op.create_table(
        "patients",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("identifier", sa.String(), nullable=True),
        sa.Column("split", sa.String(32), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_patients_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_patients"),
        sa.UniqueConstraint("project_id", "identifier", name="uq_patients_project_id_identifier"),
    )
    op.create_table(
        "rounds",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("settings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("encoding", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("metrics", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("note", sa.String(), nullable=True),
        sa.Column("folder", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_rounds_job_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_rounds_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_rounds"),
        sa.UniqueConstraint("job_id", name="uq_rounds_job_id"),
        sa.UniqueConstraint("project_id", "number", name="uq_rounds_project_id_number"),
    )
    op.create_table(
        "slides",
        sa.Column("id", sa.Uuid(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("patient_id", sa.Integer(), nullable=False),
        sa.Column("path", sa.String(), nullable=False),
        sa.Column("file", sa.String(), nullable=False),
        sa.Column("site", sa.String(), nullable=True),
        sa.Column("scanner", sa.String(), nullable=True),
        sa.Column("stated_mpp", sa.Double(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("problem", sa.String(), nullable=True),
        sa.Column("override", sa.String(32), nullable=True),
        sa.Column("stale", sa.Boolean(), nullable=False),
        sa.Column("signature", sa.String(), nullable=True),
        sa.Column("content_hash", sa.String(), nullable=True),
        sa.Column("fingerprint", sa.String(), nullable=True),
        sa.Column("duplicate_of_id", sa.Uuid(), nullable=True),
        sa.Column("width", sa.Integer(), nullable=True),
        sa.Column("height", sa.Integer(), nullable=True),
        sa.Column("origin", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("mpp", sa.Double(), nullable=True),
        sa.Column("tissue_share", sa.Double(), nullable=True),
        sa.Column("findings", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("patches", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("feature_key", sa.String(), nullable=True),
        sa.Column("picture", sa.String(), nullable=True),
        sa.Column("stored_keys", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("label_state", sa.String(32), nullable=False),
        sa.Column("label", sa.String(), nullable=True),
        sa.Column("gleason", sa.String(), nullable=True),
        sa.Column("label_source", sa.String(32), nullable=True),
        sa.Column("label_version", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["duplicate_of_id"],
            ["slides.id"],
            name="fk_slides_duplicate_of_id",
            initially="DEFERRED",
            deferrable=True,
        ),
        sa.ForeignKeyConstraint(["patient_id"], ["patients.id"], name="fk_slides_patient_id"),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_slides_project_id"),
        sa.PrimaryKeyConstraint("id", name="pk_slides"),
        sa.UniqueConstraint("project_id", "path", name="uq_slides_project_id_path"),
    )
    op.create_index("ix_slides_duplicate_of_id", "slides", ["duplicate_of_id"])
    op.create_index("ix_slides_patient_id", "slides", ["patient_id"])
    op.create_index("ix_slides_project_id_file", "slides", ["project_id", "file"])

    op.create_table(
        "exposures",
        sa.Column("slide_id", sa.Uuid(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_exposures_slide_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_exposures_user_id"),
        sa.PrimaryKeyConstraint("slide_id", "user_id", name="pk_exposures"),
    )
    op.create_table(
        "pool_entries",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("slide_id", sa.Uuid(), nullable=False),
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("label", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=False),
        sa.Column("entered_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("exited_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("exit_round", sa.Integer(), nullable=True),
        sa.Column("exit_reason", sa.String(32), nullable=True),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_pool_entries_project_id"),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_pool_entries_round_id"),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_pool_entries_slide_id"),
        sa.PrimaryKeyConstraint("id", name="pk_pool_entries"),
    )
    op.create_index("ix_pool_entries_slide_id", "pool_entries", ["slide_id"])

    op.create_table(
        "pseudo_labels",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("slide_id", sa.Uuid(), nullable=False),
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("label", sa.String(), nullable=False),
        sa.Column("confidence", sa.Double(), nullable=False),
        sa.Column("from_pool", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("ended_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_pseudo_labels_project_id"
        ),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_pseudo_labels_round_id"),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_pseudo_labels_slide_id"),
        sa.PrimaryKeyConstraint("id", name="pk_pseudo_labels"),
    )
    op.create_index("ix_pseudo_labels_slide_id", "pseudo_labels", ["slide_id"])

    op.create_table(
        "queue_entries",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("slide_id", sa.Uuid(), nullable=False),
        sa.Column("round_id", sa.Integer(), nullable=True),
        sa.Column("purpose", sa.String(32), nullable=False),
        sa.Column("reason", sa.String(32), nullable=False),
        sa.Column("position", sa.Double(), nullable=False),
        sa.Column("answers_needed", sa.Integer(), nullable=False),
        sa.Column("double_read", sa.Boolean(), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_queue_entries_project_id"
        ),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_queue_entries_round_id"),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_queue_entries_slide_id"),
        sa.PrimaryKeyConstraint("id", name="pk_queue_entries"),
    )
    op.create_index(
        "ix_queue_entries_project_id_state_position",
        "queue_entries",
        ["project_id", "state", "position"],
    )
    op.create_index("ix_queue_entries_slide_id", "queue_entries", ["slide_id"])

    op.create_table(
        "reader_studies",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("readers", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_reader_studies_project_id"
        ),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_reader_studies_round_id"),
        sa.PrimaryKeyConstraint("id", name="pk_reader_studies"),
    )
    op.create_table(
        "round_slides",
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("slide_id", sa.Uuid(), nullable=False),
        sa.Column("row", sa.Integer(), nullable=False),
        sa.Column("standing", sa.String(), nullable=False),
        sa.Column("label", sa.String(), nullable=True),
        sa.Column("target", sa.String(), nullable=True),
        sa.Column("prediction", sa.String(), nullable=True),
        sa.Column("confidence", sa.Double(), nullable=True),
        sa.Column("loss", sa.Double(), nullable=True),
        sa.Column("entropy", sa.Double(), nullable=True),
        sa.Column("group", sa.Integer(), nullable=True),
        sa.Column("complexity", sa.String(32), nullable=True),
        sa.Column("map_x", sa.Double(), nullable=True),
        sa.Column("map_y", sa.Double(), nullable=True),
        sa.Column("decision", sa.String(32), nullable=True),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_round_slides_round_id"),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_round_slides_slide_id"),
        sa.PrimaryKeyConstraint("round_id", "slide_id", name="pk_round_slides"),
    )
    op.create_index("ix_round_slides_slide_id", "round_slides", ["slide_id"])

    op.create_table(
        "sealed_scores",
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("job_id", sa.Integer(), nullable=False),
        sa.Column("result", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["job_id"], ["jobs.id"], name="fk_sealed_scores_job_id"),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name="fk_sealed_scores_project_id"
        ),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_sealed_scores_round_id"),
        sa.PrimaryKeyConstraint("project_id", name="pk_sealed_scores"),
    )
    op.create_table(
        "spot_checks",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("round_id", sa.Integer(), nullable=False),
        sa.Column("model_graded", sa.Integer(), nullable=False),
        sa.Column("benign", sa.String(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_spot_checks_project_id"),
        sa.ForeignKeyConstraint(["round_id"], ["rounds.id"], name="fk_spot_checks_round_id"),
        sa.PrimaryKeyConstraint("id", name="pk_spot_checks"),
    )
    op.create_table(
        "assignments",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("entry_id", sa.Integer(), nullable=False),
        sa.Column("slide_id", sa.Uuid(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(32), nullable=False),
        sa.Column("lease_expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["entry_id"], ["queue_entries.id"], name="fk_assignments_entry_id"),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_assignments_slide_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_assignments_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_assignments"),
        sa.UniqueConstraint("entry_id", "user_id", name="uq_assignments_entry_id_user_id"),
    )
    op.create_index("ix_assignments_slide_id", "assignments", ["slide_id"])
    op.create_index("ix_assignments_user_id_state", "assignments", ["user_id", "state"])

    op.create_table(
        "spot_check_slides",
        sa.Column("entry_id", sa.Integer(), nullable=False),
        sa.Column("check_id", sa.Integer(), nullable=False),
        sa.Column("prediction", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["check_id"], ["spot_checks.id"], name="fk_spot_check_slides_check_id"
        ),
        sa.ForeignKeyConstraint(
            ["entry_id"], ["queue_entries.id"], name="fk_spot_check_slides_entry_id"
        ),
        sa.PrimaryKeyConstraint("entry_id", name="pk_spot_check_slides"),
    )
    op.create_index("ix_spot_check_slides_check_id", "spot_check_slides", ["check_id"])

    op.create_table(
        "study_slides",
        sa.Column("entry_id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("group", sa.String(32), nullable=False),
        sa.Column("label", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["entry_id"], ["queue_entries.id"], name="fk_study_slides_entry_id"
        ),
        sa.ForeignKeyConstraint(
            ["study_id"], ["reader_studies.id"], name="fk_study_slides_study_id"
        ),
        sa.PrimaryKeyConstraint("entry_id", name="pk_study_slides"),
    )
    op.create_index("ix_study_slides_study_id", "study_slides", ["study_id"])

    op.create_table(
        "readings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("slide_id", sa.Uuid(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=True),
        sa.Column("assignment_id", sa.Integer(), nullable=True),
        sa.Column("supersedes_id", sa.Integer(), nullable=True),
        sa.Column("purpose", sa.String(32), nullable=False),
        sa.Column("outcome", sa.String(32), nullable=False),
        sa.Column("label", sa.String(), nullable=True),
        sa.Column("gleason", sa.String(), nullable=True),
        sa.Column("comment", sa.String(), nullable=True),
        sa.Column("confidence", sa.String(32), nullable=True),
        sa.Column("regions", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("fields", sa.JSON(none_as_null=True), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("blind", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignments.id"], name="fk_readings_assignment_id"
        ),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_readings_project_id"),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_readings_slide_id"),
        sa.ForeignKeyConstraint(
            ["supersedes_id"], ["readings.id"], name="fk_readings_supersedes_id"
        ),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_readings_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_readings"),
        sa.UniqueConstraint("supersedes_id", name="uq_readings_supersedes_id"),
    )
    op.create_index("ix_readings_assignment_id", "readings", ["assignment_id"])
    op.create_index("ix_readings_project_id_user_id", "readings", ["project_id", "user_id"])
    op.create_index("ix_readings_slide_id", "readings", ["slide_id"])

    op.create_table(
        "reviews",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("slide_id", sa.Uuid(), nullable=False),
        sa.Column("user_id", sa.Integer(), nullable=False),
        sa.Column("assignment_id", sa.Integer(), nullable=False),
        sa.Column("verdict", sa.String(32), nullable=False),
        sa.Column("previous_label", sa.String(), nullable=True),
        sa.Column("label", sa.String(), nullable=True),
        sa.Column("gleason", sa.String(), nullable=True),
        sa.Column("comment", sa.String(), nullable=True),
        sa.Column("judged_reading_ids", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["assignments.id"], name="fk_reviews_assignment_id"
        ),
        sa.ForeignKeyConstraint(["project_id"], ["projects.id"], name="fk_reviews_project_id"),
        sa.ForeignKeyConstraint(["slide_id"], ["slides.id"], name="fk_reviews_slide_id"),
        sa.ForeignKeyConstraint(["user_id"], ["users.id"], name="fk_reviews_user_id"),
        sa.PrimaryKeyConstraint("id", name="pk_reviews"),
    )
    op.create_index("ix_reviews_assignment_id", "reviews", ["assignment_id"])
    op.create_index("ix_reviews_slide_id", "reviews", ["slide_id"])
    _make_audit_log_append_only()


def _make_audit_log_append_only() -> None:
    refusal = "'The audit log cannot be changed.'"
    if op.get_bind().dialect.name == "sqlite":
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER audit_events_no_{change} BEFORE {change} ON audit_events "
                f"BEGIN SELECT RAISE(ABORT, {refusal}); END"
            )
    else:
        op.execute(
            "CREATE OR REPLACE FUNCTION refuse_audit_change() RETURNS trigger LANGUAGE plpgsql "
            f"AS $$ BEGIN RAISE EXCEPTION {refusal}; END $$"
        )
        op.execute(
            "CREATE TRIGGER audit_events_append_only BEFORE UPDATE OR DELETE OR TRUNCATE "
            "ON audit_events EXECUTE FUNCTION refuse_audit_change()"
        )
