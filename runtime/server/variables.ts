/** PostgreSQL's run-time parameters, as clients set and show them. Any other name is one of our settings. */
import { VERSION } from '../../operators/index.ts';
import { sql } from '../sql-tag.ts';
import { readRequest } from '../options.ts';
import type { Session } from '../session.ts';
import { settingNamed } from '../settings.ts';
import { OWNER } from './catalog/objects.ts';
import { WireError } from './errors.ts';

/** Clients choose their catalog queries by this. */
export const SERVER_VERSION = `14.0 (Bobbin ${VERSION})`;

interface Variable {
  readonly value: string;
  /** The values that it may be given. Those of a fixed one all mean what it has. */
  readonly accepts?: RegExp;
  readonly isFixed?: boolean;
  /** The client is told of it whenever it changes. */
  readonly isReported?: boolean;
}

const ANY = /^/;
const fixed = (value: string, accepts?: RegExp, isReported = false): Variable => ({
  value,
  accepts,
  isFixed: true,
  isReported,
});
const ISOLATION = fixed('repeatable read', /^(repeatable read|read (un)?committed)$/i);

const VARIABLES: Readonly<Record<string, Variable>> = {
  server_version: fixed(SERVER_VERSION, undefined, true),
  server_encoding: fixed('UTF8', undefined, true),
  client_encoding: fixed('UTF8', /^'?(utf-?8|unicode|sql_ascii)'?$/i, true),
  DateStyle: fixed('ISO, MDY', /^iso\b/i, true),
  IntervalStyle: fixed('postgres', /^postgres$/i, true),
  integer_datetimes: fixed('on', undefined, true),
  standard_conforming_strings: fixed('on', /^(on|true)$/i, true),
  in_hot_standby: fixed('off', undefined, true),
  is_superuser: fixed('off', undefined, true),
  session_authorization: fixed(OWNER.name, undefined, true),
  application_name: { value: '', accepts: ANY, isReported: true },
  server_version_num: fixed('140000'),
  max_identifier_length: fixed('63'),
  bytea_output: fixed('hex', /^hex$/i),
  transaction_isolation: ISOLATION,
  default_transaction_isolation: ISOLATION,
  search_path: fixed('main', ANY),
  // Floats always have the fewest digits that read back the same, and nothing is ever locked.
  extra_float_digits: { value: '1', accepts: /^[1-3]$/ },
  lock_timeout: { value: '0', accepts: ANY },
  client_min_messages: { value: 'notice', accepts: ANY },
};

const NAMES = new Map(Object.keys(VARIABLES).map((name) => [name.toLowerCase(), name]));
const UNIT_MS: Partial<Record<string, number>> = {
  '': 1,
  ms: 1,
  s: 1000,
  min: 60_000,
  h: 3_600_000,
  d: 86_400_000,
};

export class Variables {
  private readonly values = new Map<string, string>();
  /** What RESET goes back to: those that the client gave at the start. */
  private readonly defaults = new Map<string, string>();
  private readonly told = new Map<string, string>();

  constructor(private readonly session: Session) {}

  static isOwn(name: string): boolean {
    return NAMES.has(name) || name === 'statement_timeout';
  }

  /** As the heading of its SHOW. */
  static spelt(name: string): string {
    return NAMES.get(name) ?? (name === 'timezone' ? 'TimeZone' : name);
  }

  /** Takes the settings of the startup message, and those in its `options`, such as `-c threads=1`. */
  async start(startup: ReadonlyMap<string, string>): Promise<void> {
    const options = (startup.get('options') ?? '').matchAll(/(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)/g);
    const given = [...options].map(([, name, value]) => [
      name.replaceAll('-', '_'),
      value.replace(/\\(.)/g, '$1'),
    ]);
    for (const [written, value] of [...given, ...startup]) {
      const name = written.toLowerCase();
      if (['user', 'database', 'options'].includes(name)) continue;
      await this.set(name, value);
      this.defaults.set(identityOf(name), name === 'statement_timeout' ? String(milliseconds(value)) : value);
    }
  }

  /** `name` is in lower case. Undefined if there is no such thing. */
  get(name: string): string | undefined {
    const { settings, engine, transaction } = this.session;
    const own = NAMES.get(name);
    if (own !== undefined) return this.values.get(own) ?? VARIABLES[own].value;
    if (name === 'statement_timeout') return String(settings.timeoutMs);
    if (name === 'default_transaction_read_only') return engine.storage.isReadOnly ? 'on' : 'off';
    if (name === 'transaction_read_only')
      return engine.storage.isReadOnly || transaction?.isReadOnly ? 'on' : 'off';
    try {
      return String(settings[settingNamed(name)] ?? '');
    } catch {
      return undefined;
    }
  }

  /** Without a value, it goes back to its default. */
  async set(name: string, given: string | undefined): Promise<void> {
    const value = given ?? this.defaults.get(identityOf(name));
    const own = NAMES.get(name);
    if (name === 'statement_timeout') return this.setOurs('timeoutMs', value && milliseconds(value));
    if (own === undefined) return this.setOurs(name, value);
    const { accepts, isFixed, value: initial } = VARIABLES[own];
    if (value !== undefined && accepts?.test(value) !== true)
      throw new WireError('0A000', `${own} cannot be set to ${JSON.stringify(value)}`, {
        hint: `It is ${initial}.`,
      });
    if (!isFixed) this.values.set(own, value ?? initial);
  }

  /** Those that the client has not been told of. */
  news(): [name: string, value: string][] {
    const reported = [
      ...Object.keys(VARIABLES).filter((name) => VARIABLES[name].isReported),
      'TimeZone',
      'default_transaction_read_only',
    ];
    const changed = reported
      .map((name): [string, string] => [name, this.get(name.toLowerCase()) ?? ''])
      .filter(([name, value]) => this.told.get(name) !== value);
    for (const [name, value] of changed) this.told.set(name, value);
    return changed;
  }

  private setOurs(name: string, value: string | number | undefined): Promise<void> {
    const setting = sql.identifier(name);
    const typed = typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value;
    return this.session.runScript(
      readRequest(value === undefined ? sql`RESET ${setting}` : sql`SET ${setting} = ${typed}`, {}),
    );
  }
}

/** The same for each of a setting's names. */
function identityOf(name: string): string {
  return NAMES.get(name) ?? (name === 'statement_timeout' ? 'timeoutMs' : settingNamed(name));
}

function milliseconds(period: string): number {
  const [, count, unit] = /^\s*(\d+)\s*([a-z]*)\s*$/.exec(period) ?? [];
  const total = Number(count) * (UNIT_MS[unit] ?? Number.NaN);
  if (Number.isNaN(total))
    throw new WireError('22023', `statement_timeout cannot be ${JSON.stringify(period)}`);
  return total;
}
