/** A real Trino on loopback: a coordinator that does no work itself, and a worker. */
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, openSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { freePorts } from '../support/ports.ts';

const PREFIX = resolve('.cache', 'trino');
const HOME = join(PREFIX, 'opt', 'trino-server');
const JVM_FLAGS = [
  '-Xmx3G',
  '-XX:+UseSerialGC',
  '-XX:TieredStopAtLevel=1',
  '-Dfile.encoding=UTF-8',
  '-Djdk.attach.allowAttachSelf=true',
];

export interface Cluster {
  readonly url: string;
  stop(): Promise<void>;
}

export async function startCluster(folder: string): Promise<Cluster> {
  if (!existsSync(HOME))
    execFileSync('micromamba', ['create', '-yq', '-p', PREFIX, '-c', 'conda-forge', 'trino-server=434'], {
      stdio: 'inherit',
    });
  const ports = await freePorts(2);
  const url = `http://127.0.0.1:${ports[0]}`;
  // With all its plugins it takes several times as long to start.
  mkdirSync(join(folder, 'plugin'));
  symlinkSync(join(HOME, 'plugin', 'hive'), join(folder, 'plugin', 'hive'));
  const nodes = ports.map((port, index) =>
    startNode(folder, index === 0 ? 'coordinator' : 'worker', port, url),
  );
  const stop = async (): Promise<void> => {
    await Promise.all(nodes.filter((node) => node.kill('SIGKILL')).map((node) => once(node, 'exit')));
  };
  for (let second = 0; second < 300 && nodes.every(({ exitCode }) => exitCode === null); second++) {
    if ((await Promise.all(ports.map(hasStarted))).every(Boolean)) return { url, stop };
    await setTimeout(1000);
  }
  await stop();
  throw new Error(`Trino did not start. Its logs are in ${folder}`);
}

async function hasStarted(port: number): Promise<boolean> {
  const info = await fetch(`http://127.0.0.1:${port}/v1/info`).then((response) => response.text(), String);
  return info.includes('"starting":false');
}

function startNode(folder: string, role: string, port: number, url: string): ChildProcess {
  const etc = join(folder, role);
  const files = {
    'jvm.config': JVM_FLAGS,
    'node.properties': [
      'node.environment=test',
      `node.id=${role}`,
      `node.data-dir=${etc}/data`,
      'node.bind-ip=127.0.0.1',
      'node.internal-address=127.0.0.1',
    ],
    'config.properties': [
      `coordinator=${role === 'coordinator'}`,
      ...(role === 'coordinator' ? ['node-scheduler.include-coordinator=false'] : []),
      `http-server.http.port=${port}`,
      `discovery.uri=${url}`,
      `plugin.dir=${join(folder, 'plugin')}`,
    ],
    'catalog/hive.properties': [
      'connector.name=hive',
      'hive.metastore=file',
      `hive.metastore.catalog.dir=file://${join(folder, 'metastore')}`,
      'hive.security=allow-all',
    ],
  };
  mkdirSync(join(etc, 'catalog'), { recursive: true });
  for (const [name, lines] of Object.entries(files)) writeFileSync(join(etc, name), `${lines.join('\n')}\n`);
  const log = openSync(join(folder, `${role}.log`), 'w');
  const path = [join(PREFIX, 'lib', 'jvm', 'bin'), join(PREFIX, 'bin'), process.env.PATH].join(':');
  return spawn('python3', [join(HOME, 'bin', 'launcher.py'), 'run', '--etc-dir', etc], {
    env: { ...process.env, PATH: path, LC_ALL: 'C.UTF-8' },
    stdio: ['ignore', log, log],
  });
}
