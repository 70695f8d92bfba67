"""Every built-in `kind`, and the class behind it. Classes are imported when first used."""

from pkgutil import resolve_name

SOURCES = {
    "orl": "data.orl:ORL",
    "folder": "data.folder:Folder",
    "list": "data.lists:ImageList",
    "matrix": "data.matrix:Matrix",
    "vectors": "data.matrix:Vectors",
    "gaussians": "data.sources:Gaussians",
}

SPLITS = {
    "first": "protocols.splits:First",
    "random": "protocols.splits:Random",
    "k_fold": "protocols.splits:KFold",
    "leave_one_out": "protocols.splits:LeaveOneOut",
    "listed": "protocols.splits:Listed",
    "where": "protocols.splits:Where",
    "disjoint": "protocols.splits:Disjoint",
    "pairs": "protocols.pairs:Pairs",
}

STEPS = {
    "defocus": "imaging.blur:Defocus",
    "motion": "imaging.blur:Motion",
    "gaussian_blur": "imaging.blur:GaussianBlur",
    "low_resolution": "imaging.blur:LowResolution",
    "jpeg": "imaging.noise:Jpeg",
    "camera": "imaging.camera:Camera",
    "denoise": "imaging.restore:Denoise",
    "deblur": "imaging.restore:Deblur",
    "resize": "imaging.geometry:Resize",
    "crop": "imaging.geometry:Crop",
    "standardize": "imaging.light:Standardize",
    "equalize": "imaging.light:Equalize",
    "unit_sum": "imaging.light:UnitSum",
    "tan_triggs": "imaging.light:TanTriggs",
    "lighting": "imaging.light:Lighting",
    "photon_counting": "imaging.noise:PhotonCounting",
    "gaussian_noise": "imaging.noise:GaussianNoise",
    "salt_and_pepper": "imaging.noise:SaltAndPepper",
    "occlusion": "imaging.noise:Occlusion",
    "misalign": "imaging.geometry:Misalign",
    "turbulence": "imaging.blur:Turbulence",
    "mirror": "imaging.augment:Mirror",
    "shift": "imaging.augment:Shift",
    "scale": "imaging.augment:Scale",
    "rotate": "imaging.augment:Rotate",
    "yaw": "imaging.augment:Yaw",
    "shade": "imaging.augment:Shade",
    "blur": "imaging.augment:Blur",
    "cover": "imaging.augment:Cover",
    "grain": "imaging.augment:Grain",
    "lbp": "imaging.patterns:LBP",
    "lpq": "imaging.patterns:LPQ",
    "gradients": "imaging.descriptors:GradientOrientations",
    "edges": "imaging.descriptors:Edges",
    "sface": "networks.embed:SFace",
    "onnx": "networks.embed:Onnx",
    "eigenfaces": "methods.eigenfaces:Eigenfaces",
    "fisherfaces": "methods.fisherfaces:Fisherfaces",
    "pclda": "methods.pclda:PhotonCountingLDA",
    "whiten": "methods.whitening:Whitening",
    "nearest_mean": "methods.nearest:NearestMean",
    "nearest_neighbor": "methods.nearest:NearestNeighbor",
    "rda": "methods.rda:RDA",
    "rda_cv": "methods.rda:RDACV",
    "crc": "methods.crc:CRC",
    "svm": "methods.svm:SVM",
}


def imported(address: str) -> type:
    return resolve_name(f"facebench.{address}")
