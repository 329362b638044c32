import { Batch, type Step } from '../pipeline/step.ts';

/** A limit runs in a stage of one instance, so it counts alone. */
export interface LimitSpec {
  readonly kind: 'limit';
  readonly count: number;
  readonly offset: number;
}

export function limitStep(spec: LimitSpec): Step {
  let toSkip = spec.offset;
  let toPass = spec.count;
  return {
    push({ selection, count }) {
      const skipped = Math.min(toSkip, count);
      const passed = Math.min(toPass, count - skipped);
      toSkip -= skipped;
      toPass -= passed;
      return new Batch(selection + skipped * 2, passed);
    },
    isSatisfied: () => toPass === 0,
  };
}
