import { SqlError } from '../../planner/index.ts';
import { isRecord } from '../js-values/index.ts';

/** Where queries run under `engine = 'trino'`, and where `PUBLISH DATABASE` registers the tables. */
export interface TrinoOptions {
  /** Of the coordinator, as in `https://trino.example.com:8443`. */
  readonly url: string;
  /** One of the Hive connector. */
  readonly catalog: string;
  readonly schema: string;
  /** The default is the one that `token` names, or else `bobbin`. */
  readonly user?: string;
  /** This and `token` need `https`. */
  readonly password?: string;
  /** A bearer token, or what gives one for each request. */
  readonly token?: string | (() => string | Promise<string>);
  /** Certificates to trust in place of the system's, in PEM. */
  readonly ca?: string;
  /** Trino's session properties, such as `{ query_max_memory: '20GB' }`. */
  readonly session?: Readonly<Record<string, string>>;
}

const isText = (value: unknown): boolean => typeof value === 'string' && value !== '' && value.isWellFormed();
const isLatin1 = (value: unknown): boolean => isText(value) && !/[\u0100-\uffff]/.test(String(value));
/** It goes into a header as it is. */
const isWord = (value: unknown): boolean => typeof value === 'string' && /^[!-~]([ -~]*[!-~])?$/.test(value);

const RULES: Record<keyof TrinoOptions, readonly [expected: string, holds: (value: unknown) => boolean]> = {
  url: ['an http or https URL without a user or a password', isServer],
  catalog: ['a name in ASCII', isWord],
  schema: ['a name in ASCII', isWord],
  user: ['a name in ASCII', isWord],
  password: ['a string in Latin-1, which is how Trino reads it', isLatin1],
  token: ['a string or a function', (value) => isWord(value) || typeof value === 'function'],
  ca: ['a string', isText],
  session: ['an object of strings', isProperties],
};
const REQUIRED = ['url', 'catalog', 'schema'];

function isServer(value: unknown): boolean {
  if (typeof value !== 'string' || !URL.canParse(value)) return false;
  const { protocol, username, password } = new URL(value);
  return ['http:', 'https:'].includes(protocol) && username + password === '';
}

function isProperties(value: unknown): boolean {
  return (
    isRecord(value) && Object.entries(value).every(([name, text]) => /^[\w.]+$/.test(name) && isText(text))
  );
}

/** No message shows a value, which could be a secret. */
export function checkTrinoOptions(options: TrinoOptions): void {
  const invalid = (problem: string): SqlError => new SqlError('QUERY_VALIDATION', problem);
  if (!isRecord(options)) throw invalid('trino must be an object');
  const stray = Object.keys(options).find((name) => !Object.hasOwn(RULES, name));
  if (stray !== undefined)
    throw invalid(`trino has no option "${stray}". It has ${Object.keys(RULES).join(', ')}`);
  for (const [name, [expected, holds]] of Object.entries(RULES)) {
    const value = options[name];
    if ((value !== undefined || REQUIRED.includes(name)) && !holds(value))
      throw invalid(`trino.${name} must be ${expected}`);
  }
  const { url, user, password, token } = options;
  if (password !== undefined && user?.includes(':'))
    throw invalid('With a password, trino.user cannot hold a colon');
  if (password !== undefined && token !== undefined)
    throw invalid('Give trino a password or a token, not both');
  if ((password ?? token) !== undefined && new URL(url).protocol !== 'https:')
    throw invalid('A password or a token for Trino needs an https URL');
}
