import { topologySchema } from '../topology/json-schema.ts';
import { openProject } from './project.ts';

export async function schema(): Promise<void> {
  process.stdout.write(await topologySchema((await openProject()).components));
}
