/** The command was given wrongly, so it exits with 2. */
export class UsageError extends Error {}
