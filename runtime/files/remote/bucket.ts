/** Signed requests to one bucket of S3, or of a store that speaks its protocol. It is loaded on first use. */
import { subtle } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { parseXml, XmlElement } from '@rgrove/parse-xml';
import aws4 from 'aws4';
import { urlEncode } from '../../../operators/index.ts';
import { inOrder, keyMatcher, WILDCARD } from '../patterns.ts';
import { ANSWERS, type Call, passingError, Refusal, type Resource, send, withRetries } from './http.ts';
import { REGION, type S3Settings } from './s3-options.ts';

const MAX_DOCUMENT_BYTES = 2 ** 24;
/** A name with a dot is not covered by the certificate of a host's name. */
const HOST_LABEL = /^[a-z\d-]+$/;

export interface Order {
  readonly method: Call['method'];
  readonly key: string;
  readonly query?: Readonly<Record<string, string>>;
  readonly headers?: Call['headers'];
  readonly body?: Uint8Array<ArrayBuffer>;
}

export class Bucket {
  private region: string;

  constructor(
    private readonly name: string,
    private readonly settings: S3Settings,
  ) {
    this.region = settings.region;
  }

  urlOf(key: string): string {
    return `s3://${this.name}/${key}`;
  }

  resource(key: string): Resource {
    return {
      name: this.urlOf(key),
      get: (headers, signal) => this.send({ method: 'GET', key, headers }, signal, ANSWERS),
    };
  }

  /** A pattern that ends in a slash stands for all files below it that are wanted. */
  async expand(pattern: string, isWanted: (key: string) => boolean, signal: AbortSignal): Promise<string[]> {
    const wildcard = pattern.search(WILDCARD);
    if (wildcard < 0 && /[^/]$/.test(pattern)) return [pattern];
    const keys = await this.list(wildcard < 0 ? pattern : pattern.slice(0, wildcard), signal);
    return inOrder(
      keys.filter(wildcard < 0 ? isWanted : keyMatcher(pattern)),
      `No file matches ${this.urlOf(pattern)}`,
    );
  }

  /** Keys that end in a slash only mark folders. */
  async list(prefix: string, signal: AbortSignal): Promise<string[]> {
    const keys: string[] = [];
    const tokens = new Set<string>();
    for (let query: Order['query'] = { 'list-type': '2', prefix }; ; ) {
      const page = await this.document({ method: 'GET', key: '', query }, signal);
      if (page.name !== 'ListBucketResult') throw new Error('the server gave no list of keys');
      for (const entry of childrenOf(page, 'Contents')) keys.push(textOf(entry, 'Key') ?? '');
      if (textOf(page, 'IsTruncated') !== 'true') return keys.filter((key) => /[^/]$/.test(key));
      const token = textOf(page, 'NextContinuationToken');
      if (!token || tokens.has(token)) throw new Error('the server did not say how its list of keys goes on');
      tokens.add(token);
      query = { ...query, 'continuation-token': token };
    }
  }

  /** For an order whose answer is XML. An error may come with the status 200. */
  document(order: Order, signal: AbortSignal): Promise<XmlElement> {
    return withRetries(async () => {
      const root = await documentIn(await this.send(order, signal));
      if (root === undefined) throw passingError('the server did not answer in XML');
      if (root.name === 'Error') throw passingError(`the server answered ${problemIn(root)}`);
      return root;
    }, signal);
  }

  /** For an order whose answer has no body. Gives its ETag. */
  carryOut(order: Order, signal: AbortSignal): Promise<string | undefined> {
    return withRetries(async () => (await this.send(order, signal)).resume().headers.etag, signal);
  }

  private async send(
    order: Order,
    signal: AbortSignal,
    accepted = [200, 204],
    mayMove = true,
  ): Promise<IncomingMessage> {
    const { region } = this;
    const response = await send(await this.signed(order, region), signal);
    if (accepted.includes(response.statusCode ?? 0)) return response;
    const error = await documentIn(response);
    const home = response.headers['x-amz-bucket-region'] ?? (error && textOf(error, 'Region'));
    if (mayMove && typeof home === 'string' && home !== region && REGION.test(home)) {
      this.region = home;
      return this.send(order, signal, accepted, false);
    }
    const advice =
      response.statusCode === 403 && this.settings.keys === undefined ? '. No keys were given' : '';
    throw new Refusal(response, (error === undefined ? response.statusMessage : problemIn(error)) + advice);
  }

  private async signed(
    { method, key, query = {}, headers: given, body }: Order,
    region: string,
  ): Promise<Call> {
    const { keys, endpoint, forcePathStyle } = this.settings;
    const origin = new URL(
      endpoint ?? `https://s3.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`,
    );
    const isInPath = forcePathStyle || !HOST_LABEL.test(this.name);
    if (!isInPath) origin.hostname = `${this.name}.${origin.hostname}`;
    const names = [...(isInPath ? [this.name] : []), ...(key === '' && isInPath ? [] : key.split('/'))];
    const search = Object.entries(query).map(([name, value]) => `${name}=${urlEncode(value)}`);
    const path = `${origin.pathname.replace(/\/$/, '')}/${names.map(urlEncode).join('/')}${search.length > 0 ? '?' : ''}${search.join('&')}`;
    const headers: Record<string, string> = { ...given, host: origin.host };
    if (body !== undefined) {
      headers['content-length'] = String(body.length);
      headers['x-amz-content-sha256'] = Buffer.from(await subtle.digest('SHA-256', body)).toString('hex');
    }
    if (keys === undefined) return { method, origin, path, headers, body };
    const signature = aws4.sign({ service: 's3', region, method, path, headers }, keys);
    return { method, origin, path, headers: signature.headers as Call['headers'], body };
  }
}

async function documentIn(response: IncomingMessage): Promise<XmlElement | undefined> {
  let text = '';
  for await (const piece of response.setEncoding('utf8') as AsyncIterable<string>) {
    text += piece;
    if (text.length > MAX_DOCUMENT_BYTES) return undefined;
  }
  try {
    // A slow request is kept alive with spaces.
    return parseXml(text.trimStart()).root ?? undefined;
  } catch {
    return undefined;
  }
}

function childrenOf({ children }: XmlElement, name: string): XmlElement[] {
  return children.filter((child): child is XmlElement => child instanceof XmlElement && child.name === name);
}

export function textOf(element: XmlElement, name: string): string | undefined {
  return childrenOf(element, name).at(0)?.text;
}

function problemIn(error: XmlElement): string {
  return [textOf(error, 'Code'), textOf(error, 'Message')?.replace(/\.$/, '')].filter(Boolean).join(': ');
}
