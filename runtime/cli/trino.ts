/** `--trino` and `bobbin publish`. */
import { unescape } from 'node:querystring';
import { quotedText } from '../../planner/index.ts';
import type { TrinoOptions } from '../index.ts';
import { UsageError } from './usage-error.ts';

/** Secrets come from the environment, since any user of the machine can read a command line. */
export function trinoAt(address: string): TrinoOptions {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  const [, catalog, schema] = /^\/([^/]+)\/([^/]+)\/?$/.exec(url?.pathname ?? '') ?? [];
  if (url === undefined || schema === undefined)
    throw new UsageError('--trino needs an address such as https://user@host:8443/catalog/schema');
  if (url.password !== '') throw new UsageError('give the password in TRINO_PASSWORD, not in --trino');
  const { TRINO_PASSWORD: password, TRINO_TOKEN: token } = process.env;
  const user = url.username === '' ? undefined : unescape(url.username);
  return { url: url.origin, catalog, schema, user, password, token };
}

export function publishStatement(folder: string, location: string | undefined): string {
  return `PUBLISH DATABASE ${quotedText(folder)}${location === undefined ? '' : ` (LOCATION ${quotedText(location)})`}`;
}
