import { endpointSource } from '../../endpoint/index.ts';
import { dialect } from './dialect.ts';

export default endpointSource(dialect);
