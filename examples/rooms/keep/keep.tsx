<?xml version="1.0" encoding="UTF-8"?>
<tileset version="1.10" name="keep" tilewidth="16" tileheight="16" tilecount="15" columns="5">
 <image source="keep.png" width="80" height="48"/>
 <tile id="0" type="floor"/>
 <tile id="1" type="wall"/>
 <tile id="2" type="hero"/>
 <tile id="3" type="stairs"/>
 <tile id="4" type="red_key"/>
 <tile id="5" type="red_door"/>
 <tile id="6" type="blue_key"/>
 <tile id="7" type="blue_door"/>
 <tile id="8" type="embers"/>
 <tile id="9" type="potion"/>
 <tile id="10" type="chest"/>
 <tile id="11" type="free"/>
</tileset>
