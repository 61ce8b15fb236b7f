-- What came of a call that the log's row `decision_id` allowed. It is reported later, so it is no part of the hash chain.
CREATE TABLE call_results (
    decision_id BIGINT PRIMARY KEY,
    project_id TEXT NOT NULL,
    result_json TEXT NOT NULL,
    reported_at TEXT NOT NULL,
    -- 1 if the call lost something, until a person dismisses that.
    is_open_loss BIGINT NOT NULL
);
CREATE INDEX open_losses ON call_results (decision_id) WHERE is_open_loss = 1;
