# forward

