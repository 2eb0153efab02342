import { RegistryRepository } from "./registry.js";
import type { ImageRequest } from "./remote.js";
import { NotCached, type Session } from "./session.js";

/** Throws `Missing` if the registry says that it lacks the image. An image that was found once is not asked for again. */
export function findImage(session: Session, { registry, repository, reference }: ImageRequest): Promise<true> {
  const lookUp = async (): Promise<true> => {
    if (session.host.offline) throw new NotCached(`${registry}/${repository}`);
    const images = RegistryRepository.at(session, `oci://${registry}/${repository}`);
    if (!(await images.digestOf(reference))) await images.manifest(reference);
    return true;
  };
  return session.resolution(["image", registry, repository, reference], lookUp, () => true);
}
