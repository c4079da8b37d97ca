export const PATIENT_AWARENESS = {
  off: "No limit",
  ranked: "One, the best ranked",
  random: "One, at random",
};

export const ENGINES = { frozen: "Frozen encoder", finetune: "Fine-tune the whole network" };

export const RECIPES = {
  pathal: "EfficientNet-B0, pretrained",
  resnet18: "ResNet-18, from scratch",
  densenet121: "DenseNet-121, from scratch",
};
