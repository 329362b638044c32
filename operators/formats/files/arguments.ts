/** The options of the functions that read files, and of COPY. */
import {
  type Constant,
  type Datum,
  didYouMean,
  SqlError,
  type SqlType,
  scaleOf,
  type TableArguments,
  typeNamed,
} from '../../../planner/index.ts';
import { unpack } from '../../values/index.ts';

const TRUTHS = /^(true|t|yes|y|1)$/i;
const FALSEHOODS = /^(false|f|no|n|0)$/i;

/** One option's value, read as the kind that it should be. */
export class Argument {
  constructor(
    /** The function or statement that was given it. */
    readonly taker: string,
    readonly name: string,
    private readonly given: Constant | readonly Constant[],
  ) {}

  get isStruct(): boolean {
    return 'type' in this.given && this.given.type.kind === 'struct';
  }

  /** Whether it is this word, in any case. */
  is(word: string): boolean {
    return this.scalar().toLowerCase() === word;
  }

  fraction(): number {
    const scale = 'type' in this.given ? scaleOf(this.given.type) : 0;
    const fraction = Number(this.scalar()) / 10 ** scale;
    if (fraction >= 0 && fraction <= 1) return fraction;
    throw this.invalid('a number from 0 to 1');
  }

  private isFlag(): boolean {
    return TRUTHS.test(this.scalar()) || FALSEHOODS.test(this.scalar());
  }

  flag(): boolean {
    if (!this.isFlag()) throw this.invalid('true or false');
    return TRUTHS.test(this.scalar());
  }

  count(min: number, max = Number.MAX_SAFE_INTEGER): number {
    const isScaled = 'type' in this.given && this.given.type.kind === 'decimal';
    const count = isScaled ? NaN : Number(this.scalar());
    if (Number.isInteger(count) && count >= min && count <= max) return count;
    throw this.invalid(`a whole number from ${min}${max === Number.MAX_SAFE_INTEGER ? ' up' : ` to ${max}`}`);
  }

  /** A count, or infinity for -1. */
  limit(min: number): number {
    return this.count(-1) < 0 ? Infinity : this.count(min);
  }

  texts(): string[] {
    return [this.given].flat().map(({ value }) => {
      if (typeof value !== 'string') throw this.invalid('text');
      return value;
    });
  }

  text(): string {
    if (!('value' in this.given)) throw this.invalid('one value, not a list');
    return this.texts()[0];
  }

  /** Case does not count. */
  oneOf<const Choice extends string>(choices: readonly Choice[]): Choice {
    const chosen = choices.find((choice) => choice === this.text().toLowerCase());
    if (chosen !== undefined) return chosen;
    throw this.invalid(choices.map((choice) => `'${choice}'`).join(' or '));
  }

  types(): SqlType[] {
    return this.texts().map((text) => this.typeNamed(text));
  }

  /** From `{id: 'BIGINT', name: 'VARCHAR'}`. */
  columns(): { name: string; type: SqlType }[] {
    const { given } = this;
    const invalid = this.invalid("a struct of names and types, such as {id: 'BIGINT'}");
    if (!('type' in given) || given.type.kind !== 'struct' || given.value === null) throw invalid;
    const texts = [unpack(given.value, given.type)].flat();
    return given.type.fields.map(({ name }, index) => {
      const text = texts[index];
      if (name === '' || typeof text !== 'string') throw invalid;
      return { name, type: this.typeNamed(text) };
    });
  }

  invalid(expected: string): SqlError {
    return new SqlError('QUERY_VALIDATION', `The ${this.taker} option ${this.name} takes ${expected}`);
  }

  private typeNamed(text: string): SqlType {
    try {
      return typeNamed(text);
    } catch (error) {
      if (!(error instanceof SqlError)) throw error;
      // Its position would be one within the string.
      throw new SqlError('QUERY_VALIDATION', `${this.taker} cannot read a column as '${text}'`, {
        hint: error.hint,
      });
    }
  }

  private scalar(): string {
    const value: Datum = 'value' in this.given ? this.given.value : null;
    if (typeof value === 'object' || value === '') throw this.invalid('one value');
    return String(value);
  }
}

export interface OptionTable<Options> {
  readonly taker: string;
  readonly readers: Readonly<Record<string, (argument: Argument) => Partial<Options>>>;
  /** Other names for those of `readers`. */
  readonly synonyms?: Readonly<Record<string, string>>;
  /** DuckDB's options that we lack. */
  readonly lacking?: readonly string[];
}

export function readOptions<Options>(
  { taker, readers, synonyms = {}, lacking = [] }: OptionTable<Options>,
  named: TableArguments['named'],
): Partial<Options> {
  const options: Partial<Options> = {};
  for (const [name, given] of named) {
    const key = Object.hasOwn(synonyms, name) ? synonyms[name] : name;
    if (!Object.hasOwn(readers, key)) {
      const names = Object.keys(readers);
      const hint = didYouMean(name, names) ?? `Its options are ${names.join(', ')}.`;
      throw lacking.includes(name)
        ? new SqlError('NOT_SUPPORTED', `The ${taker} option ${name} is not supported`, { hint })
        : new SqlError('QUERY_VALIDATION', `${taker} has no option ${name}`, { hint });
    }
    Object.assign(options, readers[key](new Argument(taker, name, given)));
  }
  return options;
}
