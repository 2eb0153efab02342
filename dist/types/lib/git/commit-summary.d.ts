export interface CommitSummary {
    commit: string;
    /** `2026-03-02` */
    date: string;
    subject: string;
}
