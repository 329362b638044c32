/** Long work that says where it could stop for a moment. Whoever drives it decides whether to. */
export type Pausable<Result> = Generator<undefined, Result, void>;

export function atOnce<Result>(work: Pausable<Result>): Result {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}
