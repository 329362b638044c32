import { type Figures, geometricMean, type Measurement } from './suite.ts';

const MIN_WIDTH = 9;
/** The figures that are summed up over a suite, by how their headings end, and which end of each is the bad one. */
const WORST = { ratio: Math.max, speedup: Math.min, 'auto / off': Math.max, change: Math.max };

export interface Summary {
  readonly figure: string;
  readonly mean: number;
  readonly worst: number;
  readonly worstName: string;
}

/** Prints each line as it arrives, since a suite may run for minutes. */
export class Report {
  readonly measurements: Measurement[] = [];
  private headings = '';

  /** With an earlier run, each line gains `change`: its first figure now, over what it was. */
  constructor(private readonly earlier: readonly Measurement[] = []) {}

  add(fresh: Measurement): void {
    const measurement = { ...fresh, figures: { ...fresh.figures, ...this.changeIn(fresh) } };
    this.measurements.push(measurement);
    const name = measurement.name.padEnd(measurement.name.length > 2 ? 20 : 4);
    const figures = Object.entries(measurement.figures);
    if (figures.length === 0) {
      console.log(`${name}  ${measurement.error === undefined ? 'ok' : `FAILED  ${measurement.error}`}`);
      return;
    }
    const headings = ' '.repeat(name.length) + figures.map(([heading]) => cell(heading, heading)).join('');
    if (headings !== this.headings) console.log(headings);
    this.headings = headings;
    console.log(name + figures.map(([heading, value]) => cell(heading, rounded(value))).join(''));
  }

  failures(): Measurement[] {
    return this.measurements.filter(({ error }) => error !== undefined);
  }

  summaries(): Summary[] {
    const headings = new Set(this.measurements.flatMap(({ figures }) => Object.keys(figures)));
    return [...headings].flatMap((figure) => {
      const pickWorst = Object.entries(WORST).find(([ending]) => figure.endsWith(ending))?.[1];
      if (pickWorst === undefined) return [];
      const lines = this.measurements.filter(({ figures }) => figure in figures);
      const values = lines.map(({ figures }) => figures[figure]);
      const worst = pickWorst(...values);
      return [{ figure, mean: geometricMean(values), worst, worstName: lines[values.indexOf(worst)].name }];
    });
  }

  printSummary(): void {
    console.log();
    for (const { figure, mean, worst, worstName } of this.summaries()) {
      console.log(`${figure}: geometric mean ${rounded(mean)}×, worst ${rounded(worst)}× (${worstName})`);
    }
    const failed = this.failures().map(({ name }) => name);
    const total = this.measurements.length;
    if (failed.length === 0) console.log(`${total} of ${total} passed`);
    else console.log(`${failed.length} of ${total} FAILED, and count in no mean: ${failed.join(', ')}`);
  }

  private changeIn({ name, figures }: Measurement): Figures {
    const [heading] = Object.keys(figures);
    const before = this.earlier.find((line) => line.name === name)?.figures[heading];
    const isComparable = before !== undefined && before > 0 && figures[heading] > 0;
    return isComparable ? { before, change: figures[heading] / before } : {};
  }
}

function cell(heading: string, text: string): string {
  return text.padStart(Math.max(MIN_WIDTH, heading.length + 2));
}

function rounded(value: number): string {
  return value.toFixed(Math.abs(value) < 10 ? 2 : 1);
}
