/** Long work that says where it could stop for a moment. Whoever drives it decides whether to. */
export type Pausable<Result> = Generator<undefined, Result, void>;

export function atOnce<Result>(work: Generator<unknown, Result, void>): Result {
  for (;;) {
    const step = work.next();
    if (step.done) return step.value;
  }
}
