"""Faces that a program already holds, as a source."""

from dataclasses import dataclass, replace

from facebench.data.faces import Faces
from facebench.data.found import Found
from facebench.data.loading import read_faces
from facebench.data.pipeline import ImageSource
from facebench.errors import FacebenchError


@dataclass(frozen=True)
class InMemory(ImageSource):
    """The faces keep their colour unless `color` is false."""

    faces: Faces

    def _find(self) -> Found:
        # A new object, since the program may have changed its images after they were digested.
        return Found(self.faces.afresh().ordered(), range(len(self.faces)))

    def _read(self, found: Found) -> Faces:
        faces = found.listing
        assert isinstance(faces, Faces)
        before, has_color = faces.preparation, faces.images.ndim == 4
        color = (has_color or self.align) if self.color is None else self.color
        now = replace(self.preparation, align=self.align and not before.align, color=color)
        if not (now.size or now.align or now.white or has_color > color):
            return faces
        if faces.is_vectors:
            raise FacebenchError("vectors cannot be resized, aligned or scaled")
        result = read_faces(faces, faces.pictures(None if now.white else 255), now)
        if not now.align:
            result.other_faces = [
                [result.preparation.finished(crop) for crop in crops] for crops in faces.other_faces
            ]
        size, align = self.size or before.size, self.align or before.align
        result.preparation = replace(result.preparation, size=size, align=align)
        return result
