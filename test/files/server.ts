/** A server on loopback that holds objects in memory: plain HTTP with ranges, and as much of S3 as we use. */
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';

const PAGE_KEYS = 2;
const tags = new WeakMap();

function tagOf(bytes) {
  if (!tags.has(bytes)) tags.set(bytes, `"${createHash('md5').update(bytes).digest('hex')}"`);
  return tags.get(bytes);
}

export class Server {
  /** By path, without its first slash. */
  objects = new Map();
  uploads = new Map();
  requests = [];
  bytesSent = 0;
  /** Sees each request first, and gives true if it has dealt with it. */
  meddle;
  url = '';
  #server = createServer((request, response) => void this.#serve(request, response).catch(() => {}));

  async start() {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${this.#server.address().port}`;
  }

  async stop() {
    this.#server.closeAllConnections();
    await once(this.#server.close(), 'close');
  }

  reset() {
    this.requests = [];
    this.bytesSent = 0;
    this.meddle = undefined;
  }

  async #serve(request, response) {
    const { method, headers } = request;
    const [path, search] = request.url.split('?');
    const [name, query] = [decodeURIComponent(path.slice(1)), new URLSearchParams(search)];
    const body = await buffer(request);
    this.requests.push({ method, name, query, headers, body });
    if (this.meddle?.(request, response)) return;
    if (query.has('list-type')) response.end(this.#list(name, query));
    else if (method === 'GET') this.#get(this.objects.get(name), headers, response);
    else this.#change(method, name, query, body, response);
  }

  #get(bytes, headers, response) {
    if (bytes === undefined) return response.writeHead(404).end('<Error><Code>NoSuchKey</Code></Error>');
    const etag = tagOf(bytes);
    if ((headers['if-match'] ?? etag) !== etag) return response.writeHead(412).end();
    const range = /^bytes=(\d+)-(\d+)$/.exec(headers.range ?? '');
    const [first, last] = [
      Number(range?.[1] ?? 0),
      Math.min(Number(range?.[2] ?? Infinity), bytes.length - 1),
    ];
    if (range !== null && first > last) return response.writeHead(416).end();
    if (range !== null) response.setHeader('content-range', `bytes ${first}-${last}/${bytes.length}`);
    this.bytesSent += last + 1 - first;
    return response.writeHead(range === null ? 200 : 206, { etag }).end(bytes.subarray(first, last + 1));
  }

  #list(bucket, query) {
    const keys = [...this.objects.keys()]
      .filter((name) => name.startsWith(`${bucket}/${query.get('prefix')}`))
      .map((name) => name.slice(bucket.length + 1).replaceAll('&', '&amp;'))
      .sort((a, b) => (a < b ? -1 : 1));
    const from = Number(query.get('continuation-token'));
    const next = from + PAGE_KEYS;
    const contents = keys.slice(from, next).map((key) => `<Contents><Key>${key}</Key></Contents>`);
    return `<ListBucketResult>${contents.join('')}<IsTruncated>${next < keys.length}</IsTruncated>
      <NextContinuationToken>${next}</NextContinuationToken></ListBucketResult>`;
  }

  #change(method, name, query, body, response) {
    const parts = this.uploads.get(query.get('uploadId'));
    if (query.has('uploads')) {
      this.uploads.set(name, new Map());
      return response.end(`<Result><UploadId>${name}</UploadId></Result>`);
    }
    if (method === 'PUT') {
      if (parts === undefined) this.objects.set(name, body);
      else parts.set(tagOf(body) + query.get('partNumber'), body);
      return response.writeHead(200, { etag: tagOf(body) }).end();
    }
    if (method === 'POST') {
      const listed = [...String(body).matchAll(/<PartNumber>(\d+)<\/PartNumber><ETag>(.*?)</g)];
      this.objects.set(name, Buffer.concat(listed.map(([, number, tag]) => parts.get(tag + number))));
    }
    (parts === undefined ? this.objects : this.uploads).delete(name);
    return method === 'POST' ? response.end('<Result/>') : response.writeHead(204).end();
  }
}
